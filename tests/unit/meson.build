cmocka = dependency('cmocka')
foreach name : [
  'dbus',
  'dns',
  'http1',
  'http2',
  'oncrpc',
  'sniff',
  'varlink',
]
  test(name, executable(name, name + '.c', dependencies: [systrail_library, cmocka]))
endforeach
