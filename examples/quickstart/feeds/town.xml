<?xml version="1.0" encoding="utf-8"?>
<rss version="2.0">
  <channel>
    <title>Town notices</title>
    <link>https://example.org/notices</link>
    <item>
      <title>Grants for insulation and solar panels</title>
      <link>https://example.org/notices/grants</link>
      <pubDate>Tue, 17 Feb 2026 08:00:00 GMT</pubDate>
      <description>Owners can apply until 30 June. For solar panels, attach a roof inspection report from the last two years.</description>
    </item>
    <item>
      <title>Garden waste collection starts in April</title>
      <link>https://example.org/notices/garden-waste</link>
      <pubDate>Wed, 25 Mar 2026 08:00:00 GMT</pubDate>
      <description>Brown bins are emptied every second Thursday. Branches must be shorter than a metre.</description>
    </item>
  </channel>
</rss>
