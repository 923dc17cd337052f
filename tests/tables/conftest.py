import io

import openpyxl
import pytest

import nbboot


@pytest.fixture
def read():
    return lambda content, **options: nbboot.read_table(io.BytesIO(content.encode()), **options)


@pytest.fixture
def workbook():
    """A workbook in memory, from each sheet's rows. `edit` may change it before it is saved."""

    def build(edit=None, **sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        if edit:
            edit(book)
        file = io.BytesIO()
        book.save(file)
        return io.BytesIO(file.getvalue())

    return build
