"""From raw cells to typed columns: amounts, dates, currencies and debit and credit sides."""
