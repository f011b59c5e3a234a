# Counts the loads in MIPS I assembly whose register may be read one instruction later, before the value has arrived.
$1 !~ /^[a-z]/ || $1 ~ /:$/ { next }
{
    operands = $0
    sub(/#.*/, "", operands)
    is_load = $1 ~ /^l(b|bu|h|hu|w|wl|wr)$/
    # All but stores, branches, multiplications and divisions write their first operand.
    if ($1 !~ /^(s[bhw]|sw[lr]|b.*|j.*|mult.*|div.*|mt.*)$/) sub(/^[^,]*/, "", operands)
    # After a branch's delay slot, anything may come.
    if (is_load && after_branch || loaded != "" && operands ~ "[$]" loaded "([^0-9a-z]|$)") count++
    after_branch = $1 ~ /^(b|j)/ && $1 != "break"
    loaded = is_load ? substr($2, 2, length($2) - 2) : ""
    loads += is_load
}
END { print (loads ? count + 0 : "no loads") }
