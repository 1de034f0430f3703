# @package _global_
# Every group as it stands.
{}
