"""One tree: grown, validated, pruned and edited."""
