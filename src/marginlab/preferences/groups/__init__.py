"""Each respondent's weights, learned together with a consensus."""
