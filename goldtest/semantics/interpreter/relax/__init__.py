"""The interpreter of Relax. `entry.run_function` is the way in."""
