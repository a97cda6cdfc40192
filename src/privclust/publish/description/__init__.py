"""Describing fixed segments. Each unit is in one, so all are measured for the price of one."""
