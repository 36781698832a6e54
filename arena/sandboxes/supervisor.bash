# Process 1 of a sandbox. It reads the host's lines from its input, and nothing inside can signal it.
# The assistant's shell writes to standard output. Replies to the host go to standard error, as file 3.
# It forks only when it is the last process left, so a fork loop can't starve it.
[ $$ = 1 ] || exit 70
exec 3>&2 2>/dev/null
set -m
trap : HUP INT QUIT TERM PIPE ALRM USR1 USR2 ABRT
stop_all() {
  exec 4>&-
  while kill -9 -1; do :; done
}
new_shell() {
  exec 4> >(cd /workspace; exec bash --noprofile --norc 8>&3 9>&1 2>&1 3>&-)
  shell=$!
}
