"""Raw cells, and the amounts and dates that their text spells."""
