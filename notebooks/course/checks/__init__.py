"""The check of every exercise.

A check tests the conditions that define the answer, or has dualforms compute it. A hint comes with the test
that makes it true of the student's answer, and quotes no number from the right one.
"""
