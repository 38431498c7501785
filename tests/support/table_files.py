"""The bytes of workbooks and Arrow files, as their own libraries write them."""

import openpyxl
import pyarrow as pa

from tests.support.media import saved


def xlsx(rows, merged=(), **other_sheets):
    book = openpyxl.Workbook()
    for name, own in {"Sheet": rows, **other_sheets}.items():
        sheet = book[name] if name in book else book.create_sheet(name)
        for row in own:
            sheet.append(row)
    for cells in merged:
        book["Sheet"].merge_cells(cells)
    return saved(book.save)


def arrow_stream(table, rows_per_batch=None):
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table, rows_per_batch)
    return sink.getvalue().to_pybytes()
