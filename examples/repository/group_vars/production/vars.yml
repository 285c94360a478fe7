stage: production
features: {gift_cards: false, reviews: true}
order_retention_days: 14
web_count: 3
