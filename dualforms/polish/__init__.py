"""From a solver's answer to one that is good to rounding, and from there to a Solution."""
