"""What users are told along the way."""

import logging

# What users should know although nothing is wrong. Warnings reach standard error unless they set up logging.
notices = logging.getLogger("treerules")
# How far a long job has come. It is silent unless it is given a handler.
steps = logging.getLogger("treerules.steps")
steps.propagate = False
