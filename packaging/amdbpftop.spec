# SPDX-License-Identifier: MIT
# `make rpm` defines program_version. The names of the packages are Fedora's.
%global debug_package %{nil}

Name: amdbpftop
Version: %{program_version}
Release: 1%{?dist}
Summary: Top for AMD GPUs, built on BPF
# libiberty is linked in.
License: MIT AND (MIT OR GPL-2.0-only) AND LGPL-2.1-or-later
Source0: %{name}-%{version}.tar.gz
ExclusiveArch: x86_64 aarch64

BuildRequires: gcc make clang bpftool pkgconf scdoc
BuildRequires: libbpf-devel elfutils-libelf-devel zlib-devel libdrm-devel ncurses-devel
BuildRequires: json-c-devel uthash-devel binutils-devel libmicrohttpd-devel libcsv-devel libyaml-devel
BuildRequires: elfutils-devel libseccomp-devel sqlite-devel
# It is loaded on demand, so rpm does not find it.
Requires: libmicrohttpd.so.12()(64bit)
Recommends: hwdata

%description
BPF programs on the amdgpu and KFD driver charge every submission, queue and
buffer to its process. For a ROCm job, amdbpftop also shows which kernel runs
and whether the job is stuck, waiting or evicted. The service, which keeps a
history, is not enabled.

%prep
%setup -q

%build
%set_build_flags
%make_build

%install
%make_install PREFIX=%{_prefix} ZSHDIR=%{_datadir}/zsh/site-functions

%preun
if [ "$1" = 0 ] && [ -d /run/systemd/system ]; then
	systemctl disable --now amdbpftop.service || true
fi

%postun
if [ -d /run/systemd/system ]; then
	systemctl daemon-reload || true
	[ "$1" = 0 ] || systemctl try-restart amdbpftop.service || true
fi

%files
%license LICENSE
%doc %{_datadir}/doc/amdbpftop
%{_bindir}/amdbpftop
%{_datadir}/amdbpftop
%{_mandir}/man1/amdbpftop.1*
%{_datadir}/bash-completion/completions/amdbpftop
%{_datadir}/fish/vendor_completions.d/amdbpftop.fish
%{_datadir}/zsh/site-functions/_amdbpftop
%{_prefix}/lib/systemd/system/amdbpftop.service
