web_image: "example/web:{{ release }}"
web_count: 1
