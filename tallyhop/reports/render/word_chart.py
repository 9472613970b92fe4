"""A native chart for Word, which can be restyled there and shows labels in any script.

python-docx has no charts. PowerPoint's are the same XML, so python-pptx writes it.
"""

from typing import Any

from docx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from docx.opc.part import Part
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Pt
from pptx.chart.chart import Chart
from pptx.chart.data import CategoryChartData
from pptx.dml.color import RGBColor
from pptx.enum.chart import XL_CHART_TYPE, XL_LABEL_POSITION, XL_TICK_LABEL_POSITION, XL_TICK_MARK
from pptx.opc.oxml import serialize_part_xml
from pptx.oxml import parse_xml as parse_chart

from tallyhop.batch.workbook import Workbook
from tallyhop.core.text import clip
from tallyhop.reports.document import Table
from tallyhop.reports.render.styles import BAR, number_format

_BAR_POINTS, _MARGIN_POINTS, _LINE_POINTS = 16, 24, 170
_LONGEST_LABEL = 40
_DRAWING = """<w:drawing {namespaces}><wp:inline>
<wp:extent cx="{width}" cy="{height}"/><wp:docPr id="{id}" name="Chart {id}"/>
<a:graphic><a:graphicData uri="http://schemas.openxmlformats.org/drawingml/2006/chart">
<c:chart r:id="{relationship}"/></a:graphicData></a:graphic></wp:inline></w:drawing>"""


def add_chart(paragraph: Any, table: Table, width: int) -> None:
    owner = paragraph.part
    package, space = owner.package, _chart_xml(table)
    part = Part(package.next_partname("/word/charts/chart%d.xml"), CONTENT_TYPE.DML_CHART, b"", package)
    data = Part(package.next_partname("/word/embeddings/data%d.xlsx"), CONTENT_TYPE.SML_SHEET, _data(table), package)
    space.get_or_add_externalData().rId = part.relate_to(data, RELATIONSHIP_TYPE.PACKAGE)
    part._blob = serialize_part_xml(space)  # it names its data, so it can only be written now
    drawing = parse_xml(
        _DRAWING.format(
            namespaces=nsdecls("w", "wp", "a", "c", "r"),
            width=width,
            height=Pt(_LINE_POINTS if table.is_timed else len(table.bars) * _BAR_POINTS + _MARGIN_POINTS),
            id=owner.next_id,
            relationship=owner.relate_to(part, RELATIONSHIP_TYPE.CHART),
        )
    )
    drawing.xpath(".//*[local-name()='docPr']")[0].set("descr", table.chart)
    paragraph.add_run().element.append(drawing)


def _chart_xml(table: Table) -> Any:
    library: Any = CategoryChartData, Chart, RGBColor  # python-pptx types few of its calls
    make_data, make_chart, colour = library
    data = make_data()
    data.categories = [clip(label, _LONGEST_LABEL) for label, _ in table.bars]
    data.add_series(table.headings[1], [cell.number for _, cell in table.bars])
    space = parse_chart(data.xml_bytes(XL_CHART_TYPE.LINE if table.is_timed else XL_CHART_TYPE.BAR_CLUSTERED))
    chart = make_chart(space, None)
    chart.has_legend = chart.has_title = False
    chart.font.size, chart.font.name = Pt(9), "Calibri"
    space.txPr.addprevious(parse_chart(f"<c:spPr {nsdecls('c', 'a')}><a:ln><a:noFill/></a:ln></c:spPr>"))
    values, labels, plot = chart.value_axis, chart.category_axis, chart.plots[0]
    values.visible = values.has_major_gridlines = False
    if all((cell.number or 0) >= 0 for _, cell in table.bars):
        values.minimum_scale = 0
    labels.reverse_order = not table.is_timed
    labels.major_tick_mark, labels.tick_label_position = XL_TICK_MARK.NONE, XL_TICK_LABEL_POSITION.LOW
    series, plot.vary_by_categories = plot.series[0], False
    if table.is_timed:
        series.format.line.color.rgb, series.smooth = colour.from_string(BAR), False
        series.data_labels.position = XL_LABEL_POSITION.ABOVE
    else:
        plot.gap_width, series.invert_if_negative = 35, False
        series.format.fill.solid()
        series.format.fill.fore_color.rgb = colour.from_string(BAR)
    series.data_labels.show_value = True
    series.data_labels.number_format = number_format([cell for _, cell in table.bars])
    series.data_labels.font.size, series.data_labels.font.name = Pt(9), "Calibri"
    for text in space.xpath(".//c:dLbls//a:bodyPr"):
        text.set("wrap", "none")
    return space


def _data(table: Table) -> bytes:
    """The sheet that Word opens for Edit Data. python-pptx's own would turn a label into a formula."""
    book = Workbook(table.chart)
    book.table("Sheet1", table.headings[:2], [[label, cell.number] for label, cell in table.bars])
    return book.content()
