"""`make chaos`: injects faults into a loaded service on its own brokers, then checks every total and alert.

Totals are compared with a plain sum, and alerts with one undisturbed run in memory.
"""
