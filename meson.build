project(
  'systrail',
  'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>= 1.0',
  default_options: [
    'c_std=gnu11',
    'buildtype=debugoptimized',
    'warning_level=2',
    'b_lto=true',
    'b_pie=true',
  ],
)

cc = meson.get_compiler('c')
warnings = [
  '-Wconversion',
  '-Wno-sign-conversion',
  '-Wshadow',
  '-Wformat=2',
  '-Wno-format-truncation',
  '-Wundef',
  '-Wvla',
  '-Wstrict-prototypes',
  '-Wmissing-prototypes',
  '-Wno-missing-field-initializers',
  '-Wimplicit-fallthrough',
]
add_project_arguments(
  cc.get_supported_arguments(warnings, '-fstack-protector-strong', '-fno-strict-aliasing'),
  '-D_GNU_SOURCE',
  '-DST_VERSION="@0@"'.format(meson.project_version()),
  language: 'c',
)

if get_option('fuzz')
  add_project_arguments('-fsanitize=fuzzer-no-link', '-fno-sanitize-recover=all', language: 'c')
endif

# Linked statically by default, so that the program can be copied alone to a machine in trouble.
static = get_option('static_libraries')
libraries = [
  dependency('libbpf', version: '>= 1.1', static: static),
  dependency('libdw', static: static),
  dependency('libnghttp2', static: static),
  dependency('libseccomp', static: static),
  dependency('libxxhash').partial_dependency(compile_args: true),
  dependency('threads'),
  dependency('zlib', static: static),
  # For its demangler alone. GCC ships it only as an archive.
  cc.find_library('supc++'),
]
includes = include_directories('src')

subdir('src/source/linux/bpf/kernel')
subdir('src')

executable('systrail', cli_sources, dependencies: systrail_library, install: true)
install_man('docs/systrail.1')

if get_option('tests')
  subdir('tests')
  subdir('bench')
endif
