variants = {'': []}
if host_machine.cpu_family() == 'x86_64'
  variants += {'32': ['-m32', '-idirafter', '/usr/include/x86_64-linux-gnu']}
endif

# Static where possible, so that no loader adds events of its own after an exec.
foreach name, link_args : {'files': ['-static'], 'sockets': ['-static'], 'tasks': []}
  foreach suffix, flags : variants
    executable(
      name + suffix,
      [name + '.c', 'expect.c'],
      c_args: flags,
      link_args: flags + link_args,
      pie: false,
      override_options: ['b_lto=false'],
    )
  endforeach
endforeach

executable('uring', 'uring.c', 'expect.c', dependencies: dependency('liburing', include_type: 'system'))
executable('crowd', 'crowd.c', dependencies: dependency('threads'))
executable('confine', 'confine.c', dependencies: dependency('libseccomp'))
if not meson.is_cross_build()
  executable('oncrpc', 'oncrpc.c', dependencies: dependency('libtirpc', include_type: 'system'))
endif

foreach suffix, flags : variants
  executable(
    'nested' + suffix,
    'nested.c',
    c_args: flags + ['-fomit-frame-pointer'],
    link_args: flags + ['-Wl,--build-id'],
    dependencies: dependency('threads'),
    override_options: ['b_lto=false', 'optimization=2', 'debug=true'],
  )
endforeach
