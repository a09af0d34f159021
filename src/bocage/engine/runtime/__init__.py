"""What every kernel rests on: the compiler, threads, random draws and machine instructions."""
