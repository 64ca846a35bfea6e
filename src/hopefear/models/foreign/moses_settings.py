"""Moses' settings that change no translation, each with a pattern for the values that do not.

Any other setting is either supported or refused. The names are from Moses' `Parameter.cpp` and
from its feature functions, and from those of Moses2.
"""

from hopefear.models.foreign.configuration import OFF, with_any_value

# These tune a search that we do not share.
PRUNING = with_any_value(
    """stack stack-diversity beam-threshold early-discarding-threshold disable-discarding
    cube-pruning-diversity cube-pruning-lazy-scoring cube-pruning-deterministic-search
    max-partial-trans-opt max-trans-opt-per-coverage translation-option-threshold
    time-out segment-time-out"""
)
_RUNNING = """config input-file verbose v threads description no-cache clean-lm-cache minphr-memory
    minlexr-memory cpu-affinity-offset cpu-affinity-increment start-translation-id server daemon
    serial server-port server-log server-maxconn server-maxconn-backlog server-keepalive-maxconn
    server-keepalive-timeout server-timeout session-timeout session-cache-size"""
_OTHER_FILES = """n-best-list n-best-factor labeled-n-best-list n-best-trees lattice-samples
    report-all-factors-in-n-best include-segmentation-in-n-best print-alignment-info-in-n-best
    print-passthrough-in-n-best alignment-output-file sort-word-alignment output-unknowns
    translation-details tree-translation-details translation-all-details output-word-graph
    output-search-graph output-search-graph-extended output-search-graph-slf output-search-graph-pb
    output-search-graph-hypergraph unpruned-search-graph include-lhs-in-search-graph"""
_DETAILS_OF_REFUSED = """unknown-word-prefix unknown-word-suffix xml-brackets factor-delimiter
    report-all-factors lmbr-p lmbr-r lmbr-thetas lmbr-map-weight lmbr-pruning-factor
    lattice-hypo-set max-chart-span non-terminals rule-limit decoding-graph-backoff"""
_SWITCHES = """mark-unknown consensus-decoding lminimum-bayes-risk early-distortion-cost
    phrase-drop-allowed always-create-direct-transopt lmodel-oov-feature print-id
    print-passthrough print-alignment-info print-all-derivations output-hypo-score
    report-segmentation report-segmentation-enriched"""
SECTIONS = {
    **PRUNING,
    **with_any_value(f"{_RUNNING} {_OTHER_FILES} {_DETAILS_OF_REFUSED}"),
    **dict.fromkeys(_SWITCHES.split(), OFF),
    "inputtype": "0",
    "input-factors": "0",
    "output-factors": "0",
    "search-algorithm": "0|1",
    "xml-input": "pass-through",
    "mapping": "(0 )?T 0",
    "mbr-size": "200",
    "mbr-scale": r"1(\.0*)?",
}
# Of feature functions. Those that are read, such as `path`, are here too.
OPTIONS = {
    **with_any_value(
        """name num-features tuneable tuneable-components verbosity filterable cache-size lazyken
        load require-sorting-after-source-context factor input-factor output-factor path type
        order oov-feature table-limit drop"""
    ),
    "per-phrase-table": OFF,
    "sparse": OFF,
    "dub": "0",
}
