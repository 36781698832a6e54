"""From grades to figures: scores, alarms, verdicts and their strength, all in exact fractions."""
