"""The chart of accounts of a retailer with four stores, a web shop and some wholesale customers."""

from collections.abc import Mapping

import pandas as pd

BANK, CARD_CLEARING, PAYMENTS_CLEARING, PAYROLL_CLEARING, SUSPENSE = "1010", "1020", "1030", "1040", "1090"
RECEIVABLES, INVENTORY, PREPAID, DEPOSITS = "1110", "1120", "1130", "1140"
EQUIPMENT, ACCUMULATED_DEPRECIATION, INVESTMENTS = "1510", "1520", "1590"
PAYABLES, ACCRUED, SALES_TAX, WITHHOLDING, SELLERS_CLEARING = "2010", "2020", "2030", "2040", "2050"
WARRANTY_RESERVE, LOAN, SHARE_CAPITAL, RETAINED_EARNINGS = "2510", "2520", "3010", "3020"
WEB_SALES, STORE_SALES, WHOLESALE, LICENCE_INCOME, SCRAP_SALES = "4010", "4020", "4030", "4040", "4050"
RETURNS, COST_OF_SALES, FREIGHT, CARD_FEES, ROYALTIES = "4090", "5010", "5020", "5030", "5040"
WAGES, PAYROLL_TAXES, BENEFITS, BONUSES, TEMPORARY_STAFF = "6010", "6020", "6030", "6040", "6050"
RENT, UTILITIES, REPAIRS, INSURANCE, DEPRECIATION = "6110", "6120", "6130", "6140", "6150"
ADVERTISING, SOFTWARE, TRAVEL, LEGAL, AUDIT, INTEREST = "6210", "6220", "6230", "6240", "6250", "6260"
FIRST_OF_PROFIT_AND_LOSS = "4000"

OLD_TRAVEL, NEW_SOFTWARE = "6290", "6225"
"""Travel was renumbered long ago, and the chart says so. Software is renumbered late, and it does not."""

_GROUPS = {
    ("1000", "Cash and clearing", "treasury"): {
        BANK: "Operating account",
        CARD_CLEARING: "Card clearing",
        PAYMENTS_CLEARING: "Payments clearing",
        PAYROLL_CLEARING: "Payroll clearing",
        SUSPENSE: "Suspense",
    },
    ("1100", "Other current assets", "receivables"): {
        RECEIVABLES: "Trade receivables",
        INVENTORY: "Inventory",
        PREPAID: "Prepaid expenses",
        DEPOSITS: "Security deposits",
    },
    ("1500", "Fixed assets", "controller"): {
        EQUIPMENT: "Equipment",
        ACCUMULATED_DEPRECIATION: "Accumulated depreciation",
        INVESTMENTS: "Other investments",
    },
    ("2000", "Current liabilities", "payables"): {
        PAYABLES: "Trade payables",
        ACCRUED: "Accrued expenses",
        SALES_TAX: "Sales tax payable",
        WITHHOLDING: "Payroll withholding",
        SELLERS_CLEARING: "Marketplace sellers' clearing",
    },
    ("2500", "Long-term liabilities", "controller"): {
        WARRANTY_RESERVE: "Warranty reserve",
        LOAN: "Bank loan",
    },
    ("3000", "Equity", "controller"): {
        SHARE_CAPITAL: "Share capital",
        RETAINED_EARNINGS: "Retained earnings",
    },
    ("4000", "Revenue", "revenue"): {
        WEB_SALES: "Web sales",
        STORE_SALES: "Store sales",
        WHOLESALE: "Wholesale",
        LICENCE_INCOME: "Licence income",
        SCRAP_SALES: "Scrap sales",
        RETURNS: "Returns",
    },
    ("5000", "Cost of revenue", "payables"): {
        COST_OF_SALES: "Cost of sales",
        FREIGHT: "Freight",
        CARD_FEES: "Card fees",
        ROYALTIES: "Royalties",
    },
    ("6000", "People", "payroll"): {
        WAGES: "Wages",
        PAYROLL_TAXES: "Payroll taxes",
        BENEFITS: "Benefits",
        BONUSES: "Bonuses",
        TEMPORARY_STAFF: "Temporary staff",
    },
    ("6100", "Premises", "payables"): {
        RENT: "Rent",
        UTILITIES: "Utilities",
        REPAIRS: "Repairs",
        INSURANCE: "Insurance",
        DEPRECIATION: "Depreciation",
    },
    ("6200", "Overheads", "payables"): {
        ADVERTISING: "Advertising",
        SOFTWARE: "Software",
        NEW_SOFTWARE: "Software and hosting",
        TRAVEL: "Travel",
        LEGAL: "Legal fees",
        AUDIT: "Audit fees",
        INTEREST: "Interest",
    },
}

PARENT = "Larkspur Inc"
INTERCOMPANY_RECEIVABLE, INTERCOMPANY_PAYABLE, FEE_INCOME, FEES = "1150", "2060", "4060", "6270"
INTERCOMPANY = {
    "1100": {INTERCOMPANY_RECEIVABLE: "Intercompany receivable"},
    "2000": {INTERCOMPANY_PAYABLE: "Intercompany payable"},
    "4000": {FEE_INCOME: "Management fee income"},
    "6200": {FEES: "Management fees"},
}
"""What the chart also has when the retailer is the parent of a group, by heading."""

STORES = {"Albany store": 9_000, "Boston store": 16_000, "Denver store": 12_000, "Tucson store": 7_000}
"""With an ordinary day's takings."""
WEB, WAREHOUSE, TRADE, MARKETING, FINANCE = "Web shop", "Warehouse", "Trade sales", "Marketing", "Finance"
RENAMED_WAREHOUSE = "Fulfilment"


def accounts_table(more: Mapping[str, dict[str, str]] = {}) -> pd.DataFrame:
    rows = []
    for (parent, title, owner), accounts in _GROUPS.items():
        rows.append((parent, title, "", owner, ""))
        for code, name in (accounts | more.get(parent, {})).items():
            rows.append((code, name, parent, owner, OLD_TRAVEL if code == TRAVEL else ""))
    return pd.DataFrame(rows, columns=["account", "name", "parent", "owner", "formerly"])
