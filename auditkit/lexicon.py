"""What a column's heading says about it, in English and the main European languages.

Words are written in lower case without accents. A plural in -s also matches, and `*` stands for
the rest of a compound word, as in Rechnungsbetrag.
"""

import re
import unicodedata
from functools import lru_cache

from auditkit.words import spaced

_WORDS = {
    "amount": """*amount amt value val sum *betrag summe *wert montant somme valeur importe monto
        valor importo valore *bedrag waarde montante *belopp *belop *belob kwota wartosc castka
        dmbtr wrbtr""",
    "total": """total* *total tot *gross* brutto* brut bruto lordo ttc gesamt* totaal* razem
        subtotal extended ext""",
    "net": "net netto* nett neto liquido ht imponible imponibile netpay excl",
    "money": """*cost fare *bill fee charge charged spend spent spending expense expenditure payment
        paid sale takings revenue turnover income actual interest receipt rent premium claim claimed
        invoiced billed reimbursement reimbursed refund debit credit withdrawal deposit airfare
        *kosten *umsatz zahlung ausgabe* einnahme* miete cout depense paiement recette vente loyer
        coste costo gasto pago venta ingreso spesa spese pagamento ricavi incasso omzet betaling
        custo despesa receita gbp usd eur chf""",
    "pay": """*salary salaries wage pay payroll earning basic grosspay netpay *gehalt *lohn entgelt
        salaire paie salario sueldo nomina stipendio retribuzione *loon salaris wynagrodzenie""",
    "extra": """tax taxe *tax vat gst hst pst tip gratuity toll surcharge freight shipping postage
        insurance discount rebate commission duty variance difference profit outstanding *steuer
        mwst ust *rabatt skonto *versicherung fracht provision tva remise assurance impot pourboire
        iva impuesto descuento propina seguro comision imposta sconto btw korting imposto desconto
        moms mva podatek""",
    "deduction": """deduction pension paye ni nic fica withholding withheld superannuation
        contribution abzug abzuge lohnsteuer sozial* cotisation retenue retencion irpf ritenuta
        trattenute contributi inhouding* loonheffing""",
    "price": """*price rate each per tariff hourly pct percent percentage margin markup fx *preis
        *satz *kurs stundenlohn prix pu taux tarif precio tasa tarifa prezzo aliquota *prijs *tarief
        uurloon preco *pris cena""",
    "unit": "unit unitaire unitario unitaria",
    "balance": "*balance bal running cumulative ytd *saldo kontostand solde cumul acumulado",
    "baseline": """budget* plan planned forecast estimate estimated quote quoted previous prev prior
        last standard list catalogue catalog contract contracted agreed limit po vorjahr*
        listenpreis presupuesto prevu preventivo begroting""",
    "quantity": """quant* qty qte units count hour hrs day *days night week minute min duration
        distance mile mileage km kilomet* weight kg kilogram tonne ton lb volume gallon litre liter
        kwh mwh therm m2 m3 sqft sqm area headcount fte passenger guest cover visitor customers
        transactions pieces pcs usage consumption *menge anzahl stuck *stunden tage *gewicht strecke
        heure jour poids nombre cantidad unidades hora dia peso distancia ore giorni aantal uren
        dagen hoeveelheid qtd antal timmar timer ilosc godziny""",
    "calendar": """year yr month mth quarter period weekday jahr monat annee mois ano mes anno mese
        jaar maand""",
    "id": """id no nr num number ref reference code key index idx seq row unnamed zip postcode phone
        iban account acct centre center *nummer *konto numero codigo codice compte cuenta""",
    "note": """note comment memo remark narrative explanation bemerkung* kommentar notiz*
        commentaire remarque observacion* comentario nota opmerking* uwagi""",
    "supplier": """vendor* supplier* merchant* payee creditor contractor provider beneficiary
        counterparty party carrier lieferant* kreditor* empfanger fournisseur beneficiaire tiers
        proveedor fornitore leverancier crediteur fornecedor leverantor dostawca lifnr""",
    "customer": """customer* client* debtor payer tenant kunde* debitor* klant* debiteur kund
        klient kunnr""",
    "person": """employee* emp staff worker claimant traveller traveler cardholder salesperson
        salesman rep seller agent driver cashier mitarbeiter* personalnummer employe salarie vendeur
        empleado vendedor dipendente medewerker werknemer funcionario pracownik""",
    "attribute": """type category class group term status title position grade level city state
        country region address zip postcode post vat tax bank iban phone email gender department
        segment rating date *datum description desc currency method typ art gruppe categorie
        tipo""",
    "invoice": "invoice* inv bill rechnung* facture factura fattura factuur* fatura faktura*",
    "voucher": """document* doc voucher transaction* trans txn journal* entry receipt cheque check
        claim payment payslip ticket ref reference beleg* buchung* piece ecriture asiento
        boekstuk* belnr""",
    "order": "order po shipment delivery bestell* auftrag* commande pedido ordine",
    "booked": """transaction trans txn invoice* posting posted entry document journal* payment paid
        pay delivered buchung* beleg* rechnung* comptable facture operation factura fattura""",
    "date": "date datum fecha data dato day",
    "side_date": """due expiry expires end scheduled updated modified value valuta fallig* echeance
        vencimiento scadenza""",
    "life_date": "birth* dob born hire hired joined geburt* eintritt* naissance",
    "outcome": "y target response outcome",
    "input": "x",
}
_PATTERNS = {
    sense: re.compile("(?:{})s?".format("|".join(words.split()).replace("*", "[a-z]*")))
    for sense, words in _WORDS.items()
}


def words(heading: str) -> list[str]:
    """'UnitPrice (€)' and 'unit_price' both give ['unit', 'price']."""
    spelt = spaced(heading).replace("%", " pct ").replace("#", " no ").replace("°", "o ").casefold()
    spelt = spelt.translate(str.maketrans("øłæ", "ola"))
    plain = unicodedata.normalize("NFKD", spelt).encode("ascii", "ignore").decode()
    return re.findall(r"m[23]\b|[a-z]+", plain)


@lru_cache(maxsize=4096)
def senses(heading: str) -> frozenset[str]:
    """The kinds of word that the heading holds."""
    # The unbroken spelling finds abbreviations in mixed case, such as MwSt.
    tokens = {*words(heading), *words(heading.casefold())}
    return frozenset(
        sense for sense, pattern in _PATTERNS.items() if any(map(pattern.fullmatch, tokens))
    )


def meaning(heading: str) -> str:
    """What a column of numbers holds, going by its heading alone.

    One of: balance, baseline, price, extra, quantity, id, money, calendar, outcome, input, or ""
    when the heading does not say.
    """
    said = senses(heading)
    money = bool(said & {"amount", "total", "net", "money", "pay"})
    if "balance" in said:
        return "balance"
    if "id" in said and "quantity" not in said and not said & {"amount", "total"}:
        return "quantity" if "of" in words(heading) else "id"
    if "baseline" in said and "quantity" not in said:
        return "baseline"
    if "price" in said and "total" not in said:
        return "price"
    if "unit" in said and money and "total" not in said:
        return "price"
    if "quantity" in said and not said & {"amount", "money", "pay", "extra"}:
        return "quantity"
    if said & {"extra", "deduction"} and not _states_tax_basis(heading):
        return "extra"
    if money:
        return "money"
    return next((sense for sense in ("calendar", "outcome", "input") if sense in said), "")


def _states_tax_basis(heading: str) -> bool:
    """'Amount excl. VAT' is an amount, where 'VAT amount' is a tax."""
    basis = {"inc", "incl", "including", "ex", "exc", "excl", "excluding", "before", "after", "pre"}
    return bool({*basis, "inkl", "exkl", "ohne", "hors", "sin", "con"} & set(words(heading)))
