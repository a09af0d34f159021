"""Why a model gives each answer."""
