# Starts the program in its arguments, and carries that program's HTTP requests to the host, one at a time.
# It is Perl because every Debian and Ubuntu image has it, and most have no Python.
# The host sends "LENGTH\nBYTES" on standard input: first the task, then each response. After each, this prints
# one event ("request\nBYTES" or "exit STATUS\nOUTPUT") on standard output, and a line on standard error.
use strict;
use IO::Select;
use IO::Socket::INET;

$0 = 'relay';
$| = 1;
binmode $_ for \*STDIN, \*STDOUT;

sub from_host {
    defined(my $length = <STDIN>) or exit;
    read STDIN, my $bytes, $length;
    return $bytes;
}

sub to_host {
    print STDOUT @_;
    print STDERR "\n";
}

my $task = from_host();
my $server = IO::Socket::INET->new(LocalAddr => '127.0.0.1', Listen => 64) or exit;
$ENV{ANTHROPIC_BASE_URL} = 'http://127.0.0.1:' . $server->sockport;
pipe my $task_out, my $task_in;
pipe my $output, my $output_in;
defined(my $child = fork) or exit;
if (!$child) {
    open STDIN, '<&', $task_out;
    open STDOUT, '>&', $output_in;
    open STDERR, '>&', $output_in;
    exec @ARGV or exit 127;
}
$SIG{PIPE} = 'IGNORE';
close $_ for $task_out, $output_in;
print $task_in $task;
close $task_in;

my $waiting = IO::Select->new($server, $output);
my %received;
while (1) {
    for my $source ($waiting->can_read) {
        if ($source == $server) {
            $waiting->add(scalar $server->accept // next);
            next;
        }
        my $bytes = \($received{$source} //= '');
        if (sysread $source, $$bytes, 1 << 18, length $$bytes) {
            my $body = index($$bytes, "\r\n\r\n") + 4;
            next if $source == $output || $body < 4;
            my ($length) = substr($$bytes, 0, $body) =~ /^content-length: *(\d+)/im;
            next if length $$bytes < $body + ($length // 0);
            to_host("request\n", $$bytes);
            print $source from_host();
        } elsif ($source == $output) {
            waitpid $child, 0;
            to_host("exit $?\n", $$bytes);
            from_host();
        }
        delete $received{$source};
        $waiting->remove($source);
        close $source;
    }
}
