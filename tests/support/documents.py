"""Small documents of each kind, made by the libraries that skills use."""

import json
from datetime import date
from functools import cache
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile


def saved(document, *arguments, **options):
    document.save(file := BytesIO(), *arguments, **options)
    return file.getvalue()


def rezipped(data, part, change, method=ZIP_DEFLATED):
    """The same Office file, with one part changed or added."""
    with ZipFile(BytesIO(data)) as source, ZipFile(file := BytesIO(), "w", method, compresslevel=1) as target:
        parts = {name: source.read(name) for name in source.namelist()}
        for name, content in (parts | {part: change(parts.get(part, b""))}).items():
            target.writestr(name, content)
    return file.getvalue()


@cache
def word(words="Revenue rose"):
    import docx

    document = docx.Document()
    document.add_heading("Third quarter", 1)
    paragraph = document.add_paragraph(f"{words} by ")
    document.add_comment(paragraph.add_run("12 percent"), "Check this", author="Ada")
    paragraph.runs[1].bold = True
    table = document.add_table(2, 2)
    for cell, text in zip(table._cells, ["Region", "Total", "North", "40"], strict=True):
        cell.text = text
    document.add_paragraph("TRACKED", "List Bullet")
    document.sections[0].header.paragraphs[0].text = "Confidential"
    document.sections[0].footer.paragraphs[0].text = "Acme"
    tracked = (
        b'<w:r><w:t xml:space="preserve">Pay in </w:t></w:r><w:del w:author="Bo"><w:r><w:delText>30</w:delText></w:r>'
        b'</w:del><w:ins w:author="Bo"><w:r><w:t>60</w:t></w:r></w:ins>'
    )
    return rezipped(
        saved(document), "word/document.xml", lambda xml: xml.replace(b"<w:r><w:t>TRACKED</w:t></w:r>", tracked)
    )


@cache
def excel(words="North", rows=0):
    from openpyxl import Workbook
    from openpyxl.chart import BarChart, Reference
    from openpyxl.comments import Comment
    from openpyxl.styles import Font

    book = Workbook()
    sheet = book.active
    sheet.title = "Sales"
    for row in [[words, 40, date(2026, 3, 1)], ["South", 2.5, "007"], ["Total", "=SUM(B1:B2)"], *[["x", 1]] * rows]:
        sheet.append(row)
    sheet["A3"].font, sheet["B2"].number_format = Font(bold=True, color="0000FF"), "0.00"
    sheet["B1"].comment = Comment("From the audit", "Ada")
    chart = BarChart()
    chart.title = "By region"
    chart.add_data(Reference(sheet, 2, 1, 2, 2))
    sheet.add_chart(chart)
    book.create_sheet("Summary")["C5"] = "=Sales!B3*2"
    cached = b"<f>SUM(B1:B2)</f><v>42.5</v>"
    return rezipped(
        saved(book), "xl/worksheets/sheet1.xml", lambda xml: xml.replace(b"<f>SUM(B1:B2)</f><v></v>", cached)
    )


@cache
def powerpoint(words="Hire two people"):
    from pptx import Presentation
    from pptx.chart.data import CategoryChartData
    from pptx.enum.chart import XL_CHART_TYPE

    deck = Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[1])
    slide.shapes.title.text, slide.placeholders[1].text = "Plan", words
    slide.notes_slide.notes_text_frame.text = "Pause here"
    shapes = deck.slides.add_slide(deck.slide_layouts[6]).shapes
    shapes.add_group_shape().shapes.add_textbox(0, 0, 9, 9).text = "In a group"
    table = shapes.add_table(1, 2, 0, 0, 9, 9).table
    table.cell(0, 0).text, table.cell(0, 1).text = "Cost", "90"
    data = CategoryChartData()
    data.categories = ["Q1", "Q2"]
    data.add_series("Sales", [3, 4.5])
    shapes.add_chart(XL_CHART_TYPE.PIE, 0, 0, 9, 9, data)
    return saved(deck)


@cache
def pdf(*pages, password=None):
    """A page of None is a scan."""
    from fpdf import FPDF

    document = FPDF()
    document.set_font("helvetica", size=8)
    if password is not None:
        document.set_encryption("owner", password)
    for text in pages or ("Invoice 17", "Amount due: 250"):
        document.add_page()
        document.cell(text=text) if text else document.image(BytesIO(picture()))
    return bytes(document.output())


def notebook(words="print(6 * 7)"):
    outputs = [
        {"output_type": "stream", "name": "stdout", "text": ["\x1b[1m42\x1b[0m\n"]},
        {"output_type": "execute_result", "data": {"text/plain": "'ok'"}},
        {"output_type": "error", "ename": "KeyError", "evalue": "'x'", "traceback": []},
    ]
    cells = [
        {"cell_type": "markdown", "source": ["# Study\n", "Notes"]},
        {"cell_type": "code", "execution_count": 1, "source": words, "outputs": outputs},
    ]
    return json.dumps({"nbformat": 4, "cells": cells}).encode()


def picture(size=(40, 30), kind="PNG", mode="RGB", colour="red"):
    from PIL import Image

    return saved(Image.new(mode, size, colour), kind)
