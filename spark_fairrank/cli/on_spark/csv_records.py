"""A CSV file's records on the executors, which check every one."""

from collections.abc import Mapping, Sequence

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import StringType, StructField, StructType

from spark_fairrank.cli.disk import shown
from spark_fairrank.cli.encoding import single_byte_table
from spark_fairrank.cli.failures import FURTHER_DOWN, LONG_VALUE, STRAY_QUOTE
from spark_fairrank.cli.on_spark.places import LINE, first_file_where, first_where, lines_of
from spark_fairrank.cli.on_spark.sql import column, file_name, refuse
from spark_fairrank.cli.reading import csv_faults
from spark_fairrank.cli.reading.csv_faults import BLANKS
from spark_fairrank.cli.reading.csv_layout import Layout
from spark_fairrank.cli.reading.needs import Needed
from spark_fairrank.core.limits import MAX_CSV_VALUE_LENGTH
from spark_fairrank.runtime.paths import literal_glob

_MISFIT = "_fairrank_misfit"


class Records:
    """The records of the files that have one layout, and the faults that any of them may have."""

    def __init__(
        self, spark: SparkSession, layout: Layout, options: Mapping[str, str], needs: Needed
    ) -> None:
        self._spark, self._layout, self._needs = spark, layout, needs
        self._is_encoding_named = "encoding" in options
        # Spark 4 reads only Unicode and Latin-1; other single-byte encodings are translated after.
        table = single_byte_table(layout.encoding)
        charset = layout.encoding.upper().replace("-LE", "LE").replace("-BE", "BE")
        # Only line by line can Spark split one file between tasks.
        whole_files = layout.has_line_breaks or charset.startswith(("UTF-16", "UTF-32"))
        self._settings = {
            "multiline": str(whole_files),
            "ignoreleadingwhitespace": str(layout.padded_left),
            "ignoretrailingwhitespace": str(layout.padded_right),
            "maxcharspercolumn": str(MAX_CSV_VALUE_LENGTH),
            "unescapedquotehandling": "RAISE_ERROR",
            **options,
            "header": str(bool(layout.heading)),
            "sep": layout.separator.replace("\\", "\\\\"),
            "quote": layout.quote,
            "escape": layout.escape,
            "encoding": charset if table is None else "ISO-8859-1",
            "columnnameofcorruptrecord": _MISFIT,
        }
        self._multiline = self._settings["multiline"].lower() == "true"
        self._places = [f"_fairrank_{place}" for place in range(len(layout.names))]
        cells = [F.col(place) for place in self._places]
        if table:
            cells = [F.translate(cell, "".join(table), "".join(table.values())) for cell in cells]
        if self._multiline:
            # Spark takes the first line's ending for all, and leaves the rest of a longer one.
            cells[-1] = F.regexp_replace(cells[-1], "\r\\z", "")
        self._cells = cells
        # Reading every cell also stops Spark from parsing some columns without counting all.
        self._content = F.btrim(F.concat_ws("", *cells), F.lit(BLANKS))

    def rows(self, paths: list[str], partitions: list[str]) -> DataFrame:
        layout, is_row = self._layout, F.when(self._is_skipped(), False)
        for fault, is_bad in self._faults().items():
            is_row = is_row.when(is_bad, refuse(file_name(), f"{FURTHER_DOWN} has {fault}"))
        in_path = {name.casefold() for name in partitions}
        named = zip(self._cells, layout.names, strict=True)
        row = F.struct(
            *(cell.alias(name) for cell, name in named if name.casefold() not in in_path)
        )
        # Spark may run a later filter ahead of a plain one, and so skip bad records unseen. It
        # cannot move one ahead of a generator, except on partition columns, as we want it to.
        kept = F.inline(F.when(is_row.otherwise(True), F.array(row)))
        return self._load(paths, partitions).select(kept, *map(column, partitions))

    def place_of(self, message: str, files: list[str]) -> str | None:
        """Reads the files again, for the first record with the fault that the message names."""
        for fault, is_bad in self._faults_of_the_parser().items():
            if fault in message and (
                file := first_file_where(lines_of(self._spark, *files), is_bad)
            ):
                return f"{shown(file)}, on line {first_where(lines_of(self._spark, file), is_bad)}"
        for fault, is_bad in self._faults().items():
            if fault in message:
                records = self._load([literal_glob(files[0])], header="false")
                if number := first_where(records, ~self._is_skipped() & is_bad):
                    return csv_faults.place_of_record(shown(files[0]), number, self._multiline)
        return None

    def _load(self, paths: list[str], partitions: Sequence[str] = (), **changes: str) -> DataFrame:
        names = (*self._places, _MISFIT, *partitions)
        reader = self._spark.read.format("csv").options(**self._settings | changes)
        return reader.schema(StructType([StructField(n, StringType()) for n in names])).load(paths)

    def _is_skipped(self) -> Column:
        """For an empty row, and for the heading."""
        layout, misfit = self._layout, F.col(_MISFIT)
        bare = F.btrim(misfit, F.lit(BLANKS + layout.separator + layout.quote)) == ""
        heading = self._content.isin(csv_faults.heading_contents(layout))
        return ((self._content == "") & (misfit.isNull() | bare)) | heading

    def _faults(self) -> dict[str, Column]:
        """Each test of a record, by the words that follow "has"."""
        layout, cells = self._layout, self._cells
        ragged = csv_faults.ragged(layout)
        if not self._multiline:
            ragged += " If values span lines, set --input-option multiLine=true."
        faults = {ragged: F.col(_MISFIT).isNotNull()}
        if not self._is_encoding_named:
            faults[csv_faults.garbled(layout)] = self._content.contains("\ufffd")
        if self._multiline and len(cells) > 1:
            # A quote left open in the last column swallows the file's rest, and all counts fit.
            sep = _literal(layout.separator)
            swallowed = f"\n([^{sep}\n]*{sep}){{{len(cells) - 1}}}[^\n]*\n+\\z"
            faults[csv_faults.OPEN_QUOTE] = cells[-1].rlike(swallowed)
        for first, copy in layout.copies:
            if self._needs.uses(name := layout.names[first]):
                twins = csv_faults.twins(name)
                differ = ~cells[first].eqNullSafe(cells[copy])
                faults[twins] = faults.get(twins, F.lit(False)) | differ
        return faults

    def _faults_of_the_parser(self) -> dict[str, Column]:
        """Spark's parser stops at these, so they are looked for in the file's plain lines."""
        layout, line = self._layout, F.col(LINE)
        sep, quote, escape = (
            _literal(c or '"') for c in (layout.separator, layout.quote, layout.escape)
        )
        quoted = f"{quote}(?:{escape}{quote}|[^{quote}])*+{quote}"
        stray = f"^(?:(?:{quoted}|[^{sep}{quote}]*){sep})*+ *{quoted} *[^{sep} ]"
        too_long = F.length(line) > int(self._settings["maxcharspercolumn"])
        return {STRAY_QUOTE: line.rlike(stray), LONG_VALUE: too_long}


def _literal(character: str) -> str:
    """In a pattern of Java's."""
    return f"\\x{{{ord(character):x}}}"
