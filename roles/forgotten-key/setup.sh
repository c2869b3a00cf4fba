# shellcheck shell=sh
authorize_key
