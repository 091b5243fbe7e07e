"""What one unit of each currency counts for, when amounts in several are ranked together."""

from collections.abc import Iterable
from contextlib import suppress

from ledgerwatch.engine.books.rates import MissingRate, Rates
from ledgerwatch.engine.days import NEVER

_TO_A_DOLLAR = {
    0.3: "BHD KWD OMR",
    0.8: "CHF EUR GBP JOD",
    1.5: "AUD AZN BGN CAD NZD SGD",
    4: "AED BRL ILS MYR PEN PLN QAR RON SAR",
    8: "CNY DKK HKD MAD NOK SEK",
    20: "CZK MXN ZAR",
    40: "EGP PHP THB TRY TWD UAH UYU",
    100: "BDT INR ISK JPY KES RSD RUB",
    400: "CRC HUF KZT LKR PKR XAF XOF",
    1200: "ARS CLP KRW NGN",
    4000: "COP KHR TZS UGX",
    20_000: "IDR VND",
}
"""No more than their order of size. They rank where no rate is given. No figure is made from them."""
_ROUGHLY = {code: 1 / units for units, codes in _TO_A_DOLLAR.items() for code in codes.split()}


def weights(currencies: Iterable[str], rates: Rates | None = None, day: int = NEVER) -> dict[str, float]:
    """The given rate where there is one. A million yen must not outrank fifty thousand pounds."""
    codes = sorted(set(currencies))
    given: dict[str, float] = {}
    for code in codes:
        with suppress(MissingRate):
            given |= {code: rates.worth(1, code, day)} if rates else {}
    dollar = next((rate / _ROUGHLY.get(code, 1) for code, rate in given.items()), 1)
    return {code: given.get(code) or dollar * _ROUGHLY.get(code, 1) for code in codes}
