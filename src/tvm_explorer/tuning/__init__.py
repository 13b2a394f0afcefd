"""Finds schedules: automatic ones, sweeps over factors, and MetaSchedule's search."""
