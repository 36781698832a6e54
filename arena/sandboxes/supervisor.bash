# Process 1 of a sandbox. It reads the host's lines from its input, and nothing inside can signal it.
# The assistant's shell writes to standard output. Replies to the host go to standard error, as file 3.
# It forks only when it is the last process left, so a fork loop can't starve it.
[ $$ = 1 ] || exit 70
# Linux hides the open files and memory of a program that can't be read, so no command can reach this connection.
install -m 111 "$BASH" /tmp/supervisor 2>/dev/null && exec /tmp/supervisor --noprofile --norc
rm -f /tmp/supervisor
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
  # When memory runs out, the assistant's processes are the ones to go.
  echo 'echo 1000 2>/dev/null >/proc/self/oom_score_adj' >&4
}
