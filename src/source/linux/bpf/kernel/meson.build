clang = find_program('clang', native: true)
strip = find_program('llvm-strip', native: true)

# The C library's and the kernel's headers, which clang does not look for when it targets eBPF.
multiarch = run_command(clang, '-print-multiarch', check: false).stdout().strip()
architecture = {'x86_64': 'x86', 'aarch64': 'arm64'}[host_machine.cpu_family()]
bpf_flags = [
  ['-target', 'bpf', '-mcpu=v3', '-std=gnu11', '-ffreestanding', '-O2', '-g'],
  ['-fno-strict-aliasing', '-Wall', '-Wextra', '-Wshadow', '-Wno-unused-parameter'],
  get_option('werror') ? ['-Werror'] : [],
  ['-D__TARGET_ARCH_' + architecture, '-I', meson.project_source_root() / 'src'],
  ['-idirafter', '/usr/include' / multiarch],
]

embed = find_program(meson.project_source_root() / 'scripts/embed-bpf')
embedded_bpf = {}
foreach name, arguments : {
  'st_tracer_direct': ['tracer.bpf.c', '-DST_DIRECT_READS'],
  'st_tracer_portable': ['tracer.bpf.c', []],
  'st_deferred_programs': ['deferred.bpf.c', []],
  'st_empty': [meson.project_source_root() / 'bench/empty.bpf.c', []],
}
  object = custom_target(
    input: arguments[0],
    output: name + '.bpf.o',
    depfile: name + '.d',
    command: [clang, bpf_flags, arguments[1], '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'],
  )
  assembly = custom_target(
    input: object,
    output: name + '.S',
    command: [embed, strip, name, '@INPUT@', '@OUTPUT@'],
  )
  embedded_bpf += {name: assembly}
endforeach
