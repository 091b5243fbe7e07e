"""What month-end works out, for its pages and its workbook alike."""
