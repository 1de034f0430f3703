"""What a trained pair learns later, kept beside its table and LM so that neither is rebuilt."""
