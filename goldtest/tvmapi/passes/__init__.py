"""TVM's passes, schedules and PassContext."""
