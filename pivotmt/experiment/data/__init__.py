"""An experiment's texts: found, arranged, checked, and allotted to its pairs."""
