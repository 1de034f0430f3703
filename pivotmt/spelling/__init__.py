"""What spelling says about a word that the table lacks: variants, affixes, compounds, cognates and other scripts."""
