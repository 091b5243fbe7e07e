import pytest

from ledgerwatch_models.errors import InputError
from tests.files.reading import read, saved, totals


def dated(path, **options):
    (lines,) = read(path, **options).chunks
    return [day for _, day in totals(path, **options)], lines.detail("document_date").to_pylist()


@pytest.mark.parametrize("name", ["document_date", "Invoice Date", "Document Date"])
@pytest.mark.parametrize("other", ["date", "Posting Date", "Payment Date"])
def test_the_supplier_s_date_is_a_detail_in_iso_form(tmp_path, name, other):
    path = saved(tmp_path, f"account,{name},{other},amount\na,02/03/2025,14/03/2025,5\n")
    assert dated(path) == (["2025-03-14"], ["2025-03-02"])


def test_it_dates_the_line_only_if_nothing_else_does(tmp_path):
    text = "account,Invoice Date,Due Date,amount\na,2025-03-02,2025-04-02,5\n"
    assert dated(saved(tmp_path, text)) == (["2025-03-02"], ["2025-03-02"])
    path = saved(tmp_path, text.replace("Due", "Run"))
    with pytest.raises(InputError, match='--column date="Run Date"'):
        read(path)
    assert dated(path, columns={"date": "Invoice Date"}) == (["2025-03-02"], ["2025-03-02"])


@pytest.mark.parametrize(
    ("text", "said"), [("see note", "'see note' is not"), ("01/02/2025", "--date-order")]
)
def test_one_that_cannot_be_read_is_blank_and_stops_nothing(tmp_path, text, said):
    path = saved(tmp_path, f"account,date,Invoice Date,amount\na,2025-03-14,{text},5\n")
    assert dated(path) == (["2025-03-14"], [""])
    assert said in read(path).summary
