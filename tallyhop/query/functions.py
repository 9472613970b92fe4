"""The functions that a query may call. None of them reads a file, a setting or DuckDB's own catalog."""

from tallyhop.core.text import wordset

OVER_TEXT = ("mentions", "about", "holds", "read", "theme")
"""In the order in which they are worked out, the cheapest first."""
AGGREGATES = wordset(
    """any_value arbitrary arg_max arg_min argmax argmin array_agg avg bit_and bit_or bool_and bool_or corr count
    count_if countif covar_pop covar_samp entropy favg first fsum geomean group_concat kurtosis last list listagg mad
    max max_by mean median min min_by mode percentile_cont percentile_disc product quantile quantile_cont quantile_disc
    regr_intercept regr_r2 regr_slope skewness stddev stddev_pop stddev_samp string_agg sum var_pop var_samp variance
    weighted_avg"""
)
RANKS = wordset("cume_dist dense_rank ntile percent_rank rank row_number")
NEIGHBOURS = wordset("first_value lag last_value lead nth_value")
_NUMBERS = wordset(
    """abs acos asin atan atan2 cbrt ceil ceiling cos degrees even exp floor gcd isfinite isinf isnan lcm ln log log10
    log2 mod pi pow power radians round round_even sign sin sqrt tan trunc"""
)
_TEXTS = wordset(
    """ascii char_length chr concat concat_ws contains damerau_levenshtein ends_with format instr jaccard
    jaro_similarity jaro_winkler_similarity lcase left len length levenshtein lower lpad ltrim md5 nfc_normalize
    position prefix printf regexp_extract regexp_extract_all regexp_full_match regexp_matches regexp_replace
    regexp_split_to_array repeat replace reverse right rpad rtrim split split_part starts_with str_split
    str_split_regex string_split string_split_regex string_to_array strip_accents strlen strpos substr substring suffix
    translate trim ucase unicode upper version_number"""
)
_DATES = wordset(
    """age century current_date date date_add date_diff date_part date_sub date_trunc datediff datepart datesub
    datetrunc day dayname dayofmonth dayofweek dayofyear decade epoch epoch_ms extract hour isodow isoyear julian
    last_day make_date make_time make_timestamp minute month monthname quarter second strftime strptime time_bucket
    to_days to_hours to_minutes to_months to_weeks to_years today try_strptime week weekday weekofyear year yearweek"""
)
_LISTS = wordset(
    """array array_contains array_has array_length array_to_string flatten generate_series list_aggregate list_append
    list_avg list_bool_and list_bool_or list_concat list_contains list_count list_distinct list_element list_extract
    list_filter list_first list_has list_has_all list_has_any list_intersect list_last list_max list_min list_position
    list_reverse list_reverse_sort list_slice list_sort list_sum list_transform list_unique list_value range unnest"""
)
_CHOICES = wordset("case cast coalesce greatest grouping if ifnull least nullif try try_cast typeof")
ALLOWED = AGGREGATES | RANKS | NEIGHBOURS | _NUMBERS | _TEXTS | _DATES | _LISTS | _CHOICES | frozenset(OVER_TEXT)
