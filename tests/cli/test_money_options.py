from decimal import Decimal

import pytest
from supplies import FLAGS, command, strict_json, supplies

from auditkit import InputError
from auditkit.money_options import resolve_amounts
from auditkit.settings import parse_settings
from auditkit.store.settings_file import load_settings, settings_text


def every_amount(given, ledger_mark=None, **options):
    """What `given` comes to in each option that takes money."""
    parameters = f"round_unit={given},listed=5" if isinstance(given, str) else {"round_unit": given}
    options |= dict.fromkeys(["materiality", "approval_limit", "control_total"], given)
    settings = resolve_amounts(parse_settings(options | {"test_params": parameters}), ledger_mark)
    amounts = settings.materiality, settings.approval_limit, settings.control_total
    return {*amounts, settings.test_params["round_unit"]}


@pytest.mark.parametrize("mark", [None, ".", ","])
@pytest.mark.parametrize(
    ("given", "amount"),
    [
        ("£500", 500),
        ("1 000", 1000),
        ("1.000,50", 1000.5),
        ("1,000.50", 1000.5),
        ("12,5 €", 12.5),
        ("1'000", 1000),
        ("0.125", 0.125),
        ("2.500.000", 2_500_000),
        (2.125, 2.125),
        (Decimal("2.500"), 2.5),
    ],
)
def test_an_amount_with_one_reading_ignores_the_decimal_mark(given, amount, mark):
    assert every_amount(given, mark) == {amount}


def test_two_readings_are_settled_by_the_option_and_then_by_the_ledger():
    assert every_amount("2.500", ",") == every_amount("2,500", ".") == {2500}
    assert every_amount("2.500", ".") == every_amount("2,500", ",") == {2.5}
    assert every_amount("2.500", ".", decimal=",") == {2500}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"materiality": "2.500"}, "--materiality, '2.500' could mean 2.5 or 2500.*--decimal"),
        ({"control_total": "EUR=1,250"}, "--control-total, '1,250' could mean 1.25 or 1250"),
        ({"test_params": "Round-Unit=1.000"}, "in --test-params, '1.000' could mean 1 or 1000"),
        ({"materiality": "5%"}, "--materiality cannot be '5%'"),
        ({"materiality": "(5)"}, "zero or more"),
        ({"approval_limit": 0}, "above zero"),
        ({"approval_limit": "lots"}, "must be an amount"),
        ({"control_total": "EUR=1; EUR=2"}, "a currency twice"),
    ],
)
def test_doubtful_amounts_are_refused(given, message):
    with pytest.raises(InputError, match=message):
        resolve_amounts(parse_settings(given), None)


def test_recorded_amounts_mean_the_same_beside_any_ledger(tmp_path):
    given = {"materiality": "2,125", "control_total": "EUR=1.000,50; KWD=7,255-"}
    ran = resolve_amounts(parse_settings(given | {"test_params": "round_unit=1.000"}), ",")
    (tmp_path / "audit.toml").write_text(settings_text(ran))

    again = resolve_amounts(parse_settings(load_settings(tmp_path / "audit.toml")), ".")

    assert again == ran
    assert (again.materiality, again.control_total) == (2.125, {"EUR": 1000.5, "KWD": -7.255})


def test_the_command_reads_an_amount_by_the_ledgers_mark_and_can_repeat_the_run(tmp_path):
    ledger, written = tmp_path / "ledger.csv", tmp_path / "ledger.audit.json"
    supplies().to_csv(ledger, index=False, sep=";", decimal=",")

    command("run", ledger, *FLAGS, "--out", tmp_path, "--materiality", "2.500")
    first = strict_json(written)
    command("run", ledger, "--out", tmp_path, "--settings", written)

    assert first["materiality"] == strict_json(written)["materiality"] == 2500
