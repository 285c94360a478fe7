- hosts: localhost
  gather_facts: false
  vars:
    folder: "{{ lookup('env', 'CORPUS_FOLDER') }}"
    list: python3 -c 'import sys, tarfile, zipfile; p = sys.argv[1]; print(sorted((i.filename, i.external_attr >> 16, i.CRC) for i in zipfile.ZipFile(p).infolist()) if p.endswith("zip") else sorted((i.name, i.mode % 4096, i.size, i.linkname) for i in tarfile.open(p)))'
  tasks:
    - shell: mkdir -p app/lib app/empty; echo 1 >app/main.py; echo 2 >app/lib/b.py; echo 3 >app/lib/b.pyc; echo 4 >app/.env; chmod 755 app/main.py; ln -s main.py app/link; echo 5 >log
      args: {chdir: "{{ folder }}"}
    - community.general.archive: "{{ item | combine({'dest': folder ~ '/' ~ item.dest}) }}"
      loop:
        - {path: "{{ folder }}/app/", dest: a.zip, format: zip, exclusion_patterns: ["*.pyc"], mode: "0600"}
        - {path: "{{ folder }}/app/", dest: a.zip, format: zip, exclusion_patterns: ["*.pyc"], mode: "0600"}
        - {path: "{{ folder }}/app", dest: b.tgz}
        - {path: "{{ folder }}/app/*.py", dest: c.zip, format: zip}
        - {path: ["{{ folder }}/app/lib", "{{ folder }}/log", "{{ folder }}/none", files], exclude_path: [files], dest: d.tar, format: tar}
        - {path: files/tree, dest: e.tar, format: tar, exclusion_patterns: ["tree/none"]}
        - {path: "{{ folder }}/log", dest: f.tgz, force_archive: true}
      register: made
    - debug: {msg: "{{ made.results | map(attribute='archived') | map('sort') }}"}
    - shell: for name in a.zip b.tgz c.zip d.tar e.tar f.tgz; do {{ list }} $name; done
      args: {chdir: "{{ folder }}"}
    - archive: {path: "{{ folder }}/log", remove: true}
    - shell: gzip -dc log.gz; ls
      args: {chdir: "{{ folder }}"}
