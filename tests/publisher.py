"""A stand-in publisher: small tables in the real archives' layouts, served on loopback."""

import io
import threading
import zipfile
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pandas as pd

from gapwood.datasets.catalogue import read_catalogue, values_sha256


def small_source(name, address="never-fetched", n_rows=30):
    """The catalogue's entry, changed to describe a made-up table at `address`; and that table."""
    real = read_catalogue()[name]
    rng = np.random.default_rng(0)
    columns = real.contents.columns
    table = pd.DataFrame(rng.normal(size=(n_rows, len(columns))).round(3), columns=columns)
    table[columns[0]] = np.arange(1.0, n_rows + 1)
    table[columns[-1]] = np.arange(n_rows) % 3 // 2 * 1.0
    if name == "polish":
        table.iloc[::4, 5] = np.nan
    gaps = int(table.isna().sum().sum())
    contents = real.contents.model_copy(
        update={"rows": n_rows, "gaps": gaps, "values_sha256": values_sha256(table)}
    )
    changes = {"url": f"{address}/{real.archive}", "archive_sha256": None, "contents": contents}
    return real.model_copy(update=changes), table


def archive(source, table):
    member = source.contents.member
    write = {"csv": lambda t: t.to_csv(index=False), "xls": spreadsheet, "arff": arff}
    content = write[member.rpartition(".")[2]](table)
    return zipped({"1year.arff": "another horizon", member: content})


def arff(table):
    kinds = ["numeric"] * (table.shape[1] - 1) + ["{0,1}"]
    head = "".join(f"@attribute {n} {kind}\n" for n, kind in zip(table, kinds, strict=True))
    body = table.to_csv(index=False, header=False, na_rep="?")
    return f"@relation 'firms'\n\n{head}\n@data\n% a comment\n{body}"


def spreadsheet(table):
    """A workbook with the publisher's two header rows: X1, X2, ... and then the names."""
    codes = ["", *(f"X{j}" for j in range(1, table.shape[1] - 1)), "Y"]
    text = '<c t="inlineStr"><is><t>{}</t></is></c>'
    rows = [map(text.format, codes), map(text.format, table)]
    rows += [map("<c><v>{}</v></c>".format, row) for row in table.to_numpy()]
    cells = "".join(f"<row>{''.join(row)}</row>" for row in rows)
    base = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    link = f'<Relationships><Relationship Id="r1" Type="{base}/%s" Target="%s"/></Relationships>'
    sheets = '<sheets><sheet name="Data" sheetId="1" r:id="r1"/></sheets>'
    return zipped(
        {
            "_rels/.rels": link % ("officeDocument", "xl/workbook.xml"),
            "xl/workbook.xml": f'<workbook xmlns:r="{base}">{sheets}</workbook>',
            "xl/_rels/workbook.xml.rels": link % ("worksheet", "worksheets/sheet1.xml"),
            "xl/worksheets/sheet1.xml": f"<worksheet><sheetData>{cells}</sheetData></worksheet>",
        }
    )


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as file:
        for name, content in members.items():
            file.writestr(name, content)
    return buffer.getvalue()


@contextmanager
def serving(folder):
    """Yields the address of a server for the files in `folder`."""
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
