"""The asv suite.

asv runs the checkout's suite against each commit's tunebench. So these modules import each other relatively: under
`tunebench.benchmarks` they would find that commit's suite, and measure each commit with different benchmarks.
"""
