# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# QEMU guests, wired only to each other. All their state is under $LAB.
#
#   a eth0 192.0.2.1    --- 192.0.2.2    eth0 b
#   a eth1 198.51.100.1 --- 198.51.100.2 eth1 b
#                                             b eth2 203.0.113.2 --- 203.0.113.3 eth0 c
#
# With four, c and d are two ways from a to b:
#
#   a eth0 192.0.2.1 -+- 192.0.2.3 eth0 c eth1 198.51.100.3 -+- 198.51.100.2 eth0 b
#                     +- 192.0.2.4 eth0 d eth1 198.51.100.4 -+

KERNEL_COMPLAINT='WARNING:|BUG:|kernel BUG|Oops|Kernel panic|UBSAN:|Call Trace:'
KERNEL_COMPLAINT+='|blocked for more than|detected stall|ODEBUG:|suspected memory leak'
KERNEL_COMPLAINT+='|unregister_netdevice: waiting'

KERNEL_ARGUMENTS='console=ttyS0 loglevel=5 oops=panic log_buf_len=4M printk.devkmsg=on'
# These spare an emulated guest work, and a busy host's guest false alarms.
KERNEL_ARGUMENTS+=' mitigations=off cryptomgr.notests pci=noacpi no_timer_check tsc=reliable'
# QEMU translates a program anew for each address that it runs at.
KERNEL_ARGUMENTS+=' norandmaps'

# pack_initramfs INIT ROOT RELEASE [MODULE...]: from initramfs.d, with the modules
# that reach the host's files, numbered in the order of loading.
pack_initramfs() {
	local tree=initramfs.d module n=10
	mkdir $tree/modules
	cp "$(command -v busybox)" "$1" $tree
	modprobe -d "$2" -S "$3" -C /dev/null --show-depends \
		-a virtio_pci virtio_net 9pnet_virtio 9p "${@:4}" |
		awk '$1 == "insmod" && !seen[$2]++ { print $2 }' |
		while read -r module; do
			n=$((n + 1))
			xz -dcf "$module" >"$tree/modules/$n.ko"
		done
	(cd $tree && find . | cpio -o -H newc -R 0:0 --quiet) >initramfs
	rm -r $tree
}

make_initramfs() {
	local kernel=$1 tree=initramfs.d
	mkdir -p "$tree"/{links,proc,sys,dev,mnt,tmp,host,lab,run/bin,run/jobs}
	ln -s /proc/self/fd "$tree/links/fd"
	ln -s fd/0 "$tree/links/stdin"
	ln -s fd/1 "$tree/links/stdout"
	ln -s fd/2 "$tree/links/stderr"
	ln -s "$TOP/build/utils/o2ibctl" "$tree/run/bin/"
	printf '#!/bin/sh\nexec /sbin/modprobe -d "%s/root" "$@"\n' "$kernel" \
		>"$tree/run/bin/modprobe"
	chmod +x "$tree/run/bin/modprobe"
	pack_initramfs "$TOP/scripts/guest/init" "$kernel/root" "$(ls "$kernel/root/lib/modules")"
}

# A host can have /dev/kvm and yet no virtualisation, and then guests hang.
# For cx16 and the threads, see docs/faults.md.
accelerator() {
	if [ -w /dev/kvm ] && grep -qwE 'vmx|svm' /proc/cpuinfo; then
		echo -accel kvm -cpu host
	else
		echo "-accel tcg,thread=${TCG_THREADS:-single} -cpu qemu64,-cx16"
	fi
}

# A guest that measures its clock on a busy host can get it wrong tenfold, and its
# timeouts with it. An x86 host's own counter is the guest's, and BogoMIPS is twice its rate.
clock_argument() {
	[ "$(uname -m)" != x86_64 ] ||
		awk '$1 == "bogomips" { printf "tsc_early_khz=%d", $3 * 500; exit }' /proc/cpuinfo
}

# mac NODE PORT
mac() { echo "52:54:00:00:0$2:0$1"; }

# plug ID CABLE on|off: QEMU's arguments for one end of a cable; "on" listens.
plug() { echo "-netdev stream,id=$1,server=$3,addr.type=unix,addr.path=../cable$2"; }

nic() { echo "-device virtio-net-pci,id=eth$2,netdev=net$2,romfile=,mac=$(mac "$1" "$2")"; }

# wire NODE PORT CABLE on|off
wire() { plug "net$2" "$3" "$4" && nic "$1" "$2"; }

# hub NODE CABLE...: its first NIC, joined to all of these.
hub() {
	local cable
	echo "-netdev hubport,id=net0,hubid=0" && nic "$1" 0
	for cable in "${@:2}"; do
		plug "cable$cable" "$cable" on
		echo "-netdev hubport,id=port$cable,hubid=0,netdev=cable$cable"
	done
}

# place NODE: its name, and how many nodes there are.
place() {
	local nodes=("$LAB"/[a-d])
	echo "$1${#nodes[@]}"
}

wiring() {
	case $(place "$1") in
	a4) hub a 0 1 ;;
	b4) hub b 2 3 ;;
	c4) wire c 0 0 off && wire c 1 2 off ;;
	d4) wire d 0 1 off && wire d 1 3 off ;;
	a?) wire a 0 0 on && wire a 1 1 on ;;
	b2) wire b 0 0 off && wire b 1 1 off ;;
	b3) wire b 0 0 off && wire b 1 1 off && wire b 2 2 on ;;
	c3) wire c 0 2 off ;;
	esac
}

addresses() {
	case $(place "$1") in
	a4) echo 192.0.2.1 ;;
	b4) echo 198.51.100.2 ;;
	c4) echo 192.0.2.3 198.51.100.3 ;;
	d4) echo 192.0.2.4 198.51.100.4 ;;
	a?) echo 192.0.2.1 198.51.100.1 ;;
	b2) echo 192.0.2.2 198.51.100.2 ;;
	b3) echo 192.0.2.2 198.51.100.2 203.0.113.2 ;;
	c3) echo 203.0.113.3 ;;
	esac
}

# node_variables NODE: who and where it is, in a form that sh and systemd both read.
node_variables() {
	printf '%s="%s"\n' NODE "$1" ADDRESSES "$(addresses "$1")"
}

# Hand each "ID STATUS" from the agent to whoever waits for it.
dispatch_replies() {
	local id status
	while read -r id status; do
		[ ! -p "$id.done" ] || echo "$status" 1<>"$id.done"
	done <agent.out
}

# shared TAG DIRECTORY: the value of -virtfs.
shared() { echo "local,security_model=none,multidevs=remap,mount_tag=$1,path=$2"; }

# launch NODE IMAGE KERNEL_ARGUMENTS QEMU_ARGUMENT...: from the node's directory,
# which holds its initramfs and its share.
launch() {
	local node=$1
	mkfifo agent.in agent.out boot.done
	: >console.log
	# shellcheck disable=SC2046
	timeout "${GUEST_LIFETIME:-7200}" qemu-system-x86_64 -machine q35 -nodefaults \
		-display none $(accelerator) -m "${MEMORY:-1024}" \
		-kernel "$2" -initrd initramfs -append "$KERNEL_ARGUMENTS $(clock_argument) $3" \
		-chardev file,id=console,path=console.log,append=on -serial chardev:console \
		-chardev pipe,id=agent,path=agent -serial chardev:agent \
		-monitor unix:monitor,server=on,wait=off "${@:4}" -virtfs "$(shared lab share)" \
		$(wiring "$node") </dev/null >qemu.log 2>&1 &
	echo $! >pid
	dispatch_replies </dev/null >/dev/null 2>&1 &
	echo $! >dispatcher
	# Its cables are listening once the monitor answers.
	until [ -S monitor ] && monitor "$node" info status >/dev/null; do
		guest_alive "$node" || { cat qemu.log >&2 && return 1; }
		sleep 0.1
	done
}

# processors: QEMU's arguments for $CPUS. "1+1" is two NUMA nodes with one CPU each.
processors() {
	local cpus=${CPUS:-2} node
	[[ $cpus == *+* ]] || { echo "-smp $cpus" && return; }
	cpus=${cpus%+*}
	echo "-smp $((2 * cpus)),sockets=2"
	for node in 0 1; do
		echo "-object memory-backend-ram,id=ram$node,size=$((${MEMORY:-1024} / 2))M" \
			"-numa node,memdev=ram$node,cpus=$((node * cpus))-$((node * cpus + cpus - 1))"
	done
}

# guest_start NODE KERNEL_DIR MODULES LUSTRE
guest_start() (
	local node=$1 kernel=$2 threads=single
	cd "$LAB/$node" || exit
	mkdir share
	{
		node_variables "$node"
		printf '%s=%q\n' TOP "$TOP" KERNEL_DIR "$kernel" MODULES "$3" LUSTRE "$4" IF eth0 \
			MODULE_OPTIONS "${MODULE_OPTIONS-}"
	} | sed 's/^/export /' >share/env
	make_initramfs "$kernel"
	grep -qs '^CONFIG_JUMP_LABEL=y' "$kernel/build/.config" || threads=multi
	# shellcheck disable=SC2046
	TCG_THREADS=${TCG_THREADS:-$threads} launch "$node" "$kernel/vmlinuz" '' $(processors) \
		-virtfs "$(shared host /),readonly=on" \
		-virtfs "$(shared checkout "$TOP"),readonly=on"
)

guest_alive() {
	kill -0 "$(<"$LAB/$1/pid")" 2>/dev/null &&
		! grep -aq 'Kernel panic' "$LAB/$1/console.log"
}

# await_reply NODE FD SECONDS: return the agent's status, 124 if it is late,
# or 125 if the guest died.
await_reply() {
	local end=$((SECONDS + $3)) digits status=''
	# A read that times out keeps what it has, which may be all but the newline.
	until digits='' && read -r -t 2 -u "$2" digits; do
		status+=$digits
		[ -z "$status" ] || read -t 0 -u "$2" || return "$status"
		guest_alive "$1" || return 125
		((SECONDS < end)) || return 124
	done
	return "$status$digits"
}

# guests_wait NODE...: until they have booted. Call it straight after starting
# them: a reply that nobody awaits is lost.
guests_wait() {
	local node pid pids=() status=0
	for node in "$@"; do
		await_reply "$node" 8 600 8<>"$LAB/$node/boot.done" &
		pids+=($!)
	done
	for pid in "${pids[@]}"; do
		wait "$pid" || status=1
	done
	return $status
}

# died_booting: the console on standard input shows a panic from before any of
# our code was loaded. See docs/faults.md.
died_booting() {
	local console
	console=$(tr -d '\0')
	[[ $console == *"Kernel panic"* && $console != *o2iblnd* ]] || return
	echo "Booting again, as Linux died on the way up: $(grep -m 1 RIP: <<<"$console")" >&2
}

guest_nodes() { (cd "$LAB" && ls -d [a-d]); }

guests_stop() {
	local file pid
	for file in "$LAB"/?/pid "$LAB"/?/dispatcher; do
		[ -s "$file" ] || continue
		pid=$(<"$file")
		# The number may have been given to another process since.
		[ "/proc/$pid/cwd" -ef "${file%/*}" ] || continue
		kill "$pid" 2>/dev/null || true
	done
	rm -rf "$LAB"
}

tell_agent() { echo "$2" 1<>"$LAB/$1/agent.in"; }

# node_run NODE SECONDS COMMAND [LOG]: with LOG, the output appears there as it
# is written; otherwise it is passed on at the end.
node_run() {
	local node=$1 dir=$LAB/$1 id=$BASHPID.${EPOCHREALTIME//[.,]/} reply status=0
	local job=$LAB/$1/share/$id

	printf '%s' "$3" >"$job.cmd"
	: >"$job.out"
	if [ -n "${4-}" ]; then
		ln "$job.out" "$job.err"
		ln -f "$job.out" "$4"
	else
		: >"$job.err"
	fi
	mkfifo "$dir/$id.done"
	exec {reply}<>"$dir/$id.done"
	tell_agent "$node" "run $id"
	await_reply "$node" "$reply" "$2" || status=$?
	exec {reply}>&-
	if ((status == 124)); then
		tell_agent "$node" dump
		tell_agent "$node" "kill $id"
	fi
	if [ -z "${4-}" ]; then
		[ ! -s "$job.out" ] || cat "$job.out"
		[ ! -s "$job.err" ] || cat "$job.err" >&2
	fi
	rm -f "$job".* "$dir/$id.done"
	return "$status"
}

# monitor NODE COMMAND...: one command of QEMU's monitor.
monitor() {
	local node=$1
	shift
	(cd "$LAB/$node" && echo "$*" | socat -t 10 - UNIX-CONNECT:monitor)
}

# QEMU stops reading the cables of a guest that takes no frames, which holds up
# the sender's transmit queue or all of its QEMU. A wire would lose them. These
# print the monitor's commands to start and stop doing that.
lose_frames() {
	local n
	for n in 0 1 2; do
		echo "chardev-add null,id=void$n"
		echo "object_add filter-redirector,id=lose$n,netdev=net$n,queue=tx,outdev=void$n"
	done
}

pass_frames() { printf '%s\n' 'object_del lose'{0,1,2} 'chardev-remove void'{0,1,2}; }

pause() { monitor "$1" "$(lose_frames && echo stop)" >/dev/null; }
resume() { monitor "$1" "$(echo cont && pass_frames)" >/dev/null; }

# carrier NODE INTERFACE on|off
carrier() { monitor "$1" set_link "$2" "$3" >/dev/null; }

# reset NODE: as by the reset button. Its commands end with status 125, and it
# comes back with its RDMA devices and none of our modules.
reset() {
	local console=$LAB/$1/console.log size waiter
	monitor "$1" "$(lose_frames && echo system_reset)" >/dev/null
	size=$(stat -c %s "$console")
	for waiter in "$LAB/$1"/[0-9]*.done; do
		[ ! -p "$waiter" ] || echo 125 1<>"$waiter"
	done
	if ! guests_wait "$1"; then
		tail -c +$((size + 1)) "$console" | died_booting || return
		monitor "$1" system_reset >/dev/null
		truncate -s "$size" "$console"
		guests_wait "$1" || return
	fi
	node_run "$1" 60 "fabric_up ${PROVIDER:-rxe}" && resume "$1"
}

# capture_start FILE [RAIL]: record what passes in both directions.
capture_start() {
	monitor a "object_add filter-dump,id=capture${2:-0},netdev=net${2:-0},file=$1" >/dev/null
}

capture_stop() { monitor a "object_del capture${1:-0}" >/dev/null; }

# guest_release NODE: undo what was done to it from outside, and end its commands.
guest_release() {
	monitor "$1" "$(printf '%s\n' cont 'set_link eth'{0,1}' on' \
		'object_del capture'{0,1} && pass_frames)" >/dev/null
	tell_agent "$1" killall
}
