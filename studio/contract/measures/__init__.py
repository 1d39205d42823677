"""The kinds of rule, a family to a file. `base.Measure` says what each declares."""

import pkgutil
from importlib import import_module

from studio.contract.fields import ITEMS, MAP_KEYS, MAP_VALUES, Comparison, Field, Scalar, value_list
from studio.contract.measures.ages import CLOCK_SKEW, Age, Freshness, Retention, ServiceLevel
from studio.contract.measures.base import KINDS, FieldMeasure, Measure, ValueMeasure
from studio.contract.measures.calendar import Availability, Due, Frequency
from studio.contract.measures.containers import Dimensions, RequiredKeys, UniqueItems
from studio.contract.measures.formats import Format
from studio.contract.measures.keys import Duplicates, KeyMeasure, Orphans
from studio.contract.measures.limits import Bound, Limit, Size
from studio.contract.measures.lists import Invalid
from studio.contract.measures.multiples import MultipleOf
from studio.contract.measures.not_run import Broken, NotRun, Unchecked, UnresolvedAge
from studio.contract.measures.nulls import Absence, Missing, Nulls
from studio.contract.measures.queries import Query
from studio.contract.measures.structure import ColumnType, RowCount, TableShape

# A new file's kinds join KINDS without being listed here.
for _module in pkgutil.iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")

FORMS = {key: form for kind in sorted(KINDS.values(), key=lambda k: k.form_order) for key, form in kind.forms().items()}
