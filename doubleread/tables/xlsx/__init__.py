"""Reading xlsx workbooks.

openpyxl supplies what a spreadsheet knows of formats and dates, but the cells are streamed here. Its own reader loads
every text before the first row, and cannot tell an empty cell from a formula that was never calculated.
python-calamine drops number formats, so `007` would become `7`.
"""
