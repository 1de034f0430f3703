"""The sections of the report. Each is a function that yields blocks, and `page.SECTIONS` lists them."""
