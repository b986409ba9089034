"""A survey's export with further rows of headers, as from Qualtrics or SurveyMonkey."""

from dataclasses import replace

from covote.aggregation.reading.contents import PICTURE
from covote.aggregation.reading.table import Table
from covote.core.tables import column_key

MAX_HEADER_ROWS = 2  # Below the first: the questions' texts, and their internal ids.
RESPONSE_ID, RESPONDENT_ID = "responseid", "respondentid"
# Their numbers and words are easily taken for answers.
BOOKKEEPING = {
    *("ipaddress", "recipientlastname", "recipientfirstname", "recipientemail", "userlanguage"),
    *("externalreference", "locationlatitude", "locationlongitude", "distributionchannel"),
    "collectorid",
}
TIMERS = ("firstclick", "lastclick", "pagesubmit", "clickcount")


def is_survey(table: Table) -> bool:
    return bool(_header_rows(table))


def survey_rows(table: Table) -> Table:
    """Return a row for each person, with only the questions and what says who they are."""
    rows = _header_rows(table)
    texts = table.cells.iloc[rows[0]].astype(str)
    ids = table.cells.iloc[rows[-1]].astype(str)
    # Values from the link or from a script have no question's id. They may name the worker.
    embedded = [name for name in ids.index if "ImportId" in ids[name] and "QID" not in ids[name]]
    wanted = {*map(column_key, table.named.values()), RESPONSE_ID, "status"}
    wanted |= {column_key(name) for group in table.candidates("worker") for name in group}
    unwanted = [
        name
        for name in table.cells.columns
        if (key := column_key(name)) not in wanted
        and (name in embedded or key in BOOKKEEPING or key.endswith(TIMERS))
    ]
    cells = table.cells.iloc[rows[-1] + 1 :]
    pictures = {name: found[0] for name, text in texts.items() if (found := PICTURE.search(text))}
    if len(set(pictures.values())) < len(pictures) or "label" in table.named:
        pictures = {}
    kept = [name for name in unwanted if any(test.startswith(name) for test in table.where)]
    cells = cells.drop(columns=[name for name in unwanted if name not in kept])
    return replace(table, cells=cells.rename(columns=pictures))


def _header_rows(table: Table) -> list[int]:
    """They are known by the column of responses' ids, which repeats its name there or is blank."""
    for name in table.cells.columns[:1]:
        if column_key(str(name)) == RESPONDENT_ID and list(table.cells[name].head(1)) == [""]:
            return [0]
    columns = [name for name in table.cells.columns if column_key(str(name)) == RESPONSE_ID]
    keys = [
        column_key(str(cell))
        for name in columns[:1]
        for cell in table.cells[name].head(MAX_HEADER_ROWS)
    ]
    return [at for at, key in enumerate(keys) if key == RESPONSE_ID or "importid" in key]
