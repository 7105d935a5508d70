"""From a formula's terms and a table to the design that models see."""
