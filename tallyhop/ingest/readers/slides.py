"""PowerPoint. Each slide is a page."""

import io
from typing import Any

import pptx

from tallyhop.ingest.document import Builder, Descriptions, Document
from tallyhop.ingest.readers.pictures import embedded_text
from tallyhop.ingest.readers.styled import Run, open_package, write_paragraph


def read_slides(data: bytes, descriptions: Descriptions) -> Document:
    open_package(data)
    out = Builder()
    for page, slide in enumerate(pptx.Presentation(io.BytesIO(data)).slides, 1):
        for run in slide.element.xpath(".//a:r[a:rPr/@strike != 'noStrike']"):
            run.getparent().remove(run)
        out.page()
        title = slide.shapes.title
        out.heading(1, title.text if title else "")
        for shape in sorted(slide.shapes, key=lambda shape: (shape.top or 0, shape.left or 0)):
            if title is None or shape.shape_id != title.shape_id:
                _shape(out, shape)
        out.pictures(descriptions.get(page, ()))
        if slide.has_notes_slide and slide.notes_slide.notes_text_frame:
            out.text(slide.notes_slide.notes_text_frame.text)
    return out.done()


def _shape(out: Builder, shape: Any) -> None:
    for inner in getattr(shape, "shapes", ()):
        _shape(out, inner)
    if shape.has_text_frame:
        for paragraph in shape.text_frame.paragraphs:
            runs = [Run(run.text, bool(run.font.bold), bool(run.font.italic)) for run in paragraph.runs]
            is_whole = "".join(run.text for run in runs) == paragraph.text  # breaks and fields are not runs
            write_paragraph(out, runs if is_whole else [Run(paragraph.text.replace("\v", "\n"))])
    elif getattr(shape, "has_table", False):
        out.table([cell.text for cell in row.cells] for row in shape.table.rows)
    elif getattr(shape, "has_chart", False):
        chart = shape.chart
        out.text(chart.chart_title.text_frame.text if chart.has_title else "")
        for plot in chart.plots:
            for series in plot.series:
                points = zip(plot.categories, series.values, strict=False)
                out.text(
                    f"{series.name} - " + ", ".join(f"{name} {value:g}" for name, value in points if value is not None)
                )
    else:
        out.text(" ".join(shape._element.xpath("./*/p:cNvPr/@descr")))
        for link in shape._element.xpath("./p:blipFill/a:blip/@r:embed"):
            out.text(embedded_text(shape.part.related_part(link).blob))
